#include "kernels.hpp"

#include <cstdio>

int main() { std::printf("the library gives %d\n", scaled_one(100, 7)); }
