cmake_minimum_required(VERSION 3.23)
project(operators CXX)

find_package(Ferry REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 REQUIRED)
pybind11_add_module(operators NO_EXTRAS operators.cpp)
target_link_libraries(operators PRIVATE Ferry::ferry)
