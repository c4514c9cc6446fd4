CXX = clang++-22
CXXFLAGS = -std=c++20 -O2 -MMD $(shell pkg-config --cflags ferry)
LDLIBS = $(shell pkg-config --libs ferry)

saxpy: saxpy.o
	$(CXX) $^ $(LDLIBS) -o $@

-include saxpy.d
