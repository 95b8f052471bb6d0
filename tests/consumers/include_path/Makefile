# No CMake: two include paths are all that the library needs.
BAYESLIN ?= ../../..
EIGEN ?= /usr/include/eigen3
OUT ?= .

$(OUT)/consumer: ../consumer.cpp
	$(CXX) -std=c++17 -I"$(BAYESLIN)/include" -I"$(EIGEN)" $< -o $@
