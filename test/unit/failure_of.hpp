#pragma once

#include "core/failure.hpp"

/// The message with which `work` fails; empty if it does not.
std::string failure_of(const auto& work) {
  try {
    work();
  } catch (const ferry::runtime::Failure& failure) {
    return failure.message;
  }
  return {};
}

#define EXPECT_FAILURE(phrase, ...) EXPECT_PRED_FORMAT2(testing::IsSubstring, phrase, failure_of([&] { __VA_ARGS__; }))
