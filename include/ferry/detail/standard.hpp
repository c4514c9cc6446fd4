// std::addressof, construct_at, destroy_at, min, max, plus, less and greater.
//
// Their own headers would double the time that each pass over a small file takes. With libstdc++, <vector> has them.
#pragma once

#include <vector>

#ifndef __GLIBCXX__
#include <algorithm>
#include <functional>
#include <memory>
#endif
