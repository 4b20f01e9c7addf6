cmake_minimum_required(VERSION 3.13)
project(consumer C CXX)

find_package(splitkq 0.1 CONFIG REQUIRED)

add_executable(c-shared consumer.c)
add_executable(c-archive consumer.c)
add_executable(c-static consumer.c)
add_executable(cxx-shared consumer.cpp)
add_executable(cxx-archive consumer.cpp)
add_executable(cxx-static consumer.cpp)

foreach(language c cxx)
    target_link_libraries(${language}-shared PRIVATE splitkq::splitkq)
    target_link_libraries(${language}-archive PRIVATE splitkq::static)
    target_link_libraries(${language}-static PRIVATE splitkq::static -static)
endforeach()

add_library(auxiliary SHARED consumer.c)
target_compile_definitions(auxiliary PRIVATE main=consume)
target_link_libraries(auxiliary PRIVATE splitkq::splitkq)

add_executable(caller-unaware caller.c)
target_link_libraries(caller-unaware PRIVATE auxiliary)

add_executable(caller-shared caller.c)
target_link_libraries(caller-shared PRIVATE auxiliary splitkq::splitkq)
