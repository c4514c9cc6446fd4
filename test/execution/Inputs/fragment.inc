// One piece of text, which is included several times with different meanings.
ferry::offload(y.size(), [&](std::size_t i) { y[i] = (y[i] * 10) + DIGIT; });
#undef DIGIT
