cmake_minimum_required(VERSION 3.13)
project(consumer C CXX)

find_package(PkgConfig REQUIRED)
pkg_check_modules(SPLITKQ REQUIRED IMPORTED_TARGET splitkq)
list(TRANSFORM SPLITKQ_STATIC_LDFLAGS REPLACE "^-lsplitkq$" "-l:libsplitkq.a")

add_executable(c-shared consumer.c)
add_executable(c-archive consumer.c)
add_executable(cxx-shared consumer.cpp)
add_executable(cxx-archive consumer.cpp)

foreach(language c cxx)
    target_link_libraries(${language}-shared PRIVATE PkgConfig::SPLITKQ)

    target_include_directories(${language}-archive PRIVATE ${SPLITKQ_INCLUDE_DIRS})
    target_link_libraries(${language}-archive PRIVATE ${SPLITKQ_STATIC_LDFLAGS})
endforeach()

add_library(plain SHARED consumer.c)
target_compile_definitions(plain PRIVATE main=consume)
target_link_libraries(plain PRIVATE PkgConfig::SPLITKQ)

add_executable(caller-shared caller.c)
target_link_libraries(caller-shared PRIVATE plain PkgConfig::SPLITKQ)
