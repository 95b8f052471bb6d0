# Configure with -DREPOSITORY=<git URL> -DCOMMIT=<commit or tag>.
cmake_minimum_required(VERSION 3.18)
project(consumer LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(bayeslin GIT_REPOSITORY "${REPOSITORY}" GIT_TAG "${COMMIT}")
FetchContent_MakeAvailable(bayeslin)

add_executable(consumer ../consumer.cpp)
target_link_libraries(consumer PRIVATE bayeslin::bayeslin)
