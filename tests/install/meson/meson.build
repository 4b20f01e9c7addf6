project('consumer', 'c', 'cpp')

shared = dependency('splitkq')
static = dependency('splitkq', static: true)

executable('c-shared', 'consumer.c', dependencies: shared)
executable('c-static', 'consumer.c', dependencies: static)
executable('cxx-shared', 'consumer.cpp', dependencies: shared)
executable('cxx-static', 'consumer.cpp', dependencies: static)
