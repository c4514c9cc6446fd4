# CPack runs this before it makes a package. The tarball gets the parts of LLVM that conda-forge lacks, with their
# licences, so that it needs no more than Clang and LLD. The .deb depends on Debian's packages of them instead.
if(NOT CPACK_GENERATOR STREQUAL "TGZ")
  return()
endif()

set(parts ${CPACK_TEMPORARY_DIRECTORY}/lib/ferry)
set(licences ${CPACK_TEMPORARY_DIRECTORY}/share/doc/ferry/licences)
file(MAKE_DIRECTORY ${parts})
# Debian's files of copyrights refer to this text.
file(COPY /usr/share/common-licenses/Apache-2.0 DESTINATION ${licences})
foreach(part IN LISTS CPACK_FERRY_LLVM_PARTS)
  cmake_path(GET part FILENAME name)
  file(REAL_PATH ${part} part)
  file(COPY_FILE ${part} ${parts}/${name})
  execute_process(COMMAND dpkg-query --search ${part} OUTPUT_VARIABLE owner COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "^[^:]+" package "${owner}")
  file(COPY_FILE /usr/share/doc/${package}/copyright ${licences}/${name}.txt)
endforeach()
