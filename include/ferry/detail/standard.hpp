// Provides std::addressof, construct_at, destroy_at, min, max, plus, less and greater, and the concepts of ranges.
//
// Including their proper headers would double the time that each pass takes to parse a small file. With libstdc++,
// <span> and <vector> already declare them.
#pragma once

#include <span>
#include <vector>

#ifndef __GLIBCXX__
#include <algorithm>
#include <functional>
#include <memory>
#include <ranges>
#endif
