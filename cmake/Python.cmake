# The Python package, as the install component "python": its sources, and in native/ the library,
# the program, and whatever they need that a bare system may lack.
add_library(podplan_python MODULE)
target_link_libraries(podplan_python PRIVATE podplan_objects)

set(native DESTINATION podplan/native COMPONENT python EXCLUDE_FROM_ALL)
set(modules podplan_python)
if(TARGET podplan_torch)
  add_dependencies(podplan_python podplan_torch)
  list(APPEND modules podplan_torch)
endif()
install(DIRECTORY python/podplan DESTINATION . COMPONENT python EXCLUDE_FROM_ALL
        PATTERN __pycache__ EXCLUDE)

if(PODPLAN_BUNDLE)
  install(TARGETS ${modules} LIBRARY ${native})
  install(DIRECTORY ${bundle_folder}/licenses ${native})
elseif(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_CROSSCOMPILING)
  # The system's json-c and libyaml are copied in.
  set_target_properties(podplan_python PROPERTIES INSTALL_RPATH "$ORIGIN")
  if(SKBUILD)
    set_target_properties(podplan_cli PROPERTIES INSTALL_RPATH "$ORIGIN")
  endif()
  install(TARGETS ${modules} RUNTIME_DEPENDENCY_SET bundled LIBRARY ${native})
  install(RUNTIME_DEPENDENCY_SET bundled PRE_INCLUDE_REGEXES "^libjson-c" "^libyaml"
          PRE_EXCLUDE_REGEXES "." LIBRARY ${native})
  foreach(package libjson-c5 libyaml-0-2)
    install(FILES /usr/share/doc/${package}/copyright RENAME ${package}.copyright OPTIONAL ${native})
  endforeach()
else()
  # Homebrew's libraries are named by their whole paths, but conda's need an rpath.
  set_target_properties(podplan_python podplan_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH "${APPLE}")
  install(TARGETS ${modules} LIBRARY ${native})
endif()
install(TARGETS podplan_cli RUNTIME ${native})
