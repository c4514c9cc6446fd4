// A library's interface, which says nothing of Ferry.
#pragma once

/// The last of `count` ones, after a kernel has multiplied them by `factor`.
extern "C" [[gnu::visibility("default")]] int scaled_one(int count, int factor);
