include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/podplan)
install(TARGETS podplan EXPORT podplan INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS podplan_cli)
install(DIRECTORY include/podplan TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT podplan NAMESPACE podplan:: FILE podplanConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(podplanConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/podplanConfigVersion.cmake DESTINATION ${package_dir})

# Paths relative to the .pc file, so that `cmake --install --prefix` and a moved tree both work.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(APPLE) # The library's install name starts with @rpath.
  set(pc_rpath " -Wl,-rpath,\${libdir}")
endif()
configure_file(cmake/podplan.pc.in podplan.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/podplan.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The program writes its own man page and completions, so a cross build has none. On a Mac, CMake
# does not call a build for the other processor a cross build.
if(NOT CMAKE_CROSSCOMPILING AND (NOT CMAKE_OSX_ARCHITECTURES
                                 OR CMAKE_HOST_SYSTEM_PROCESSOR IN_LIST CMAKE_OSX_ARCHITECTURES))
  set(forms man bash zsh)
  set(paths ${CMAKE_INSTALL_MANDIR}/man1/podplan.1
            ${CMAKE_INSTALL_DATADIR}/bash-completion/completions/podplan
            ${CMAKE_INSTALL_DATADIR}/zsh/site-functions/_podplan)
  foreach(form path IN ZIP_LISTS forms paths)
    cmake_path(GET path PARENT_PATH folder)
    cmake_path(GET path FILENAME name)
    add_custom_command(TARGET podplan_cli POST_BUILD
                       COMMAND podplan_cli --generate ${form} > podplan.${form})
    install(FILES ${PROJECT_BINARY_DIR}/podplan.${form} DESTINATION ${folder} RENAME ${name})
  endforeach()
endif()
