cmake_minimum_required(VERSION 3.13)
project(consumer C CXX)

find_package(PkgConfig REQUIRED)
pkg_check_modules(SPLITKQ REQUIRED IMPORTED_TARGET splitkq)
list(TRANSFORM SPLITKQ_STATIC_LDFLAGS REPLACE "^-lsplitkq$" "-l:libsplitkq.a")

add_executable(c-shared consumer.c)
add_executable(c-static consumer.c)
add_executable(cxx-shared consumer.cpp)
add_executable(cxx-static consumer.cpp)

foreach(language c cxx)
    target_link_libraries(${language}-shared PRIVATE PkgConfig::SPLITKQ)

    target_include_directories(${language}-static PRIVATE ${SPLITKQ_INCLUDE_DIRS})
    target_link_libraries(${language}-static PRIVATE ${SPLITKQ_STATIC_LDFLAGS})
endforeach()
