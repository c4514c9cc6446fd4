// std::addressof, construct_at, destroy_at, min, max, plus, less and greater, and the concepts of ranges.
//
// Their own headers would double the time that each pass over a small file takes. With libstdc++, <span> and <vector>
// have them.
#pragma once

#include <span>
#include <vector>

#ifndef __GLIBCXX__
#include <algorithm>
#include <functional>
#include <memory>
#include <ranges>
#endif
