cmake_minimum_required(VERSION 3.18)
project(consumer LANGUAGES CXX)

find_package(bayeslin 2.0 REQUIRED)

add_executable(consumer ../consumer.cpp)
target_link_libraries(consumer PRIVATE bayeslin::compiled)
