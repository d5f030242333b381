# The layout is fixed, since the module file and the completions find the rest relative to themselves.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/man/*.[1-8])
foreach(page IN LISTS pages)
  string(REGEX MATCH "[1-8]$" section ${page})
  install(FILES ${page} DESTINATION share/man/man${section})
endforeach()

install(PROGRAMS completions/candidates DESTINATION libexec/rq)
install(FILES completions/rq.zsh DESTINATION share/zsh/site-functions RENAME _rq)
foreach(command match submit usage watch)
  install(FILES completions/rq.bash DESTINATION share/bash-completion/completions RENAME rq-${command})
endforeach()
install(FILES modulefile DESTINATION share/modulefiles/rq RENAME ${PROJECT_VERSION})

install(DIRECTORY ./ DESTINATION share/rq
        USE_SOURCE_PERMISSIONS
        REGEX "/share/(\\./)?(CMakeLists.txt|build|completions|modulefile|quickstart)$" EXCLUDE
        PATTERN __pycache__ EXCLUDE)
install(FILES ../README.md ../CHANGELOG.md DESTINATION share/doc/rq OPTIONAL)
