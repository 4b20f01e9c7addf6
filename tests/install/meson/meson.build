project('consumer', 'c', 'cpp')

shared = dependency('splitkq')
static = dependency('splitkq', static: true)
for_library = dependency('splitkq-library')

foreach language, source : {'c': 'consumer.c', 'cxx': 'consumer.cpp'}
    executable(language + '-shared', source, dependencies: shared)
    executable(language + '-archive', source, dependencies: static)
    executable(language + '-static', source, dependencies: static, link_args: ['-static', '-Wl,-lc'])
endforeach

plain = shared_library('plain', 'consumer.c', c_args: '-Dmain=consume', dependencies: shared)
executable('caller-shared', 'caller.c', link_with: plain, dependencies: shared)

auxiliary = shared_library('auxiliary', 'consumer.c', c_args: '-Dmain=consume',
    dependencies: for_library)
executable('caller-unaware', 'caller.c', link_with: auxiliary)
