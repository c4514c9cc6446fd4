# What an installation holds, and the packages of it. No installed file names the prefix, so that it can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS FerryPlugin ferry ferry-info ferry-opt LIBRARY DESTINATION lib RUNTIME DESTINATION bin)
install(DIRECTORY include/ferry DESTINATION include)
install(FILES LICENSE README.md CHANGELOG.md CONTRIBUTING.md DESTINATION share/doc/ferry)
install(DIRECTORY docs examples DESTINATION share/doc/ferry PATTERN .clang-tidy EXCLUDE)

configure_file(cmake/ferry.pc.in ferry.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ferry.pc DESTINATION lib/pkgconfig)

write_basic_package_version_file(${PROJECT_BINARY_DIR}/FerryConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY cmake/package/ DESTINATION lib/cmake/Ferry)
install(FILES ${PROJECT_BINARY_DIR}/FerryConfigVersion.cmake DESTINATION lib/cmake/Ferry)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_NAME ferry)
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
  set(CPACK_PACKAGE_CONTACT "Ferry's maintainers")
  set(CPACK_PACKAGE_DESCRIPTION "A Clang 22 plugin, its headers, and a runtime over LLVM's libomptarget.")
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/AddLLVMParts.cmake)
  set(CPACK_FERRY_LLVM_PARTS ${FERRY_LLVM_LIBRARY_DIR}/libomptarget.so.22.1 ${FERRY_LLVM_LIBRARY_DIR}/libomp.so.5
                             ${FERRY_LIBCLC_DIR}/nvptx64--.bc ${FERRY_LIBCLC_DIR}/amdgcn-amd-amdhsa.bc)
  set(CPACK_VERBATIM_VARIABLES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  # Programs that the plugin runs and libraries that are opened at run time; dpkg-shlibdeps adds what is linked.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-22, lld-22, liboffload-22, libclc-22")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "clang-tools-22, pkgconf")
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  include(CPack)
endif()
