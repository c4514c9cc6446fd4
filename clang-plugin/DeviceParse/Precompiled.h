// Stands in for a precompiled header in a device pass.
//
// A precompiled header was compiled for the host, so a device pass reads its source instead, or what an earlier pass
// has made of that (see DeviceHeader.h). Clang lets a file and its precompiled header have different -D, -U, -I and
// -include options, and the source must mean what it meant with its own.
#pragma once

#include <optional>
#include <string>

namespace clang {
class Preprocessor;
class PreprocessorOptions;
class SourceManager;
} // namespace clang

namespace ferry {

/// If the host has a precompiled header, takes it out of `Device`, and starts with the macros that it was made with.
void dropPrecompiledHeader(const clang::Preprocessor &Host, clang::PreprocessorOptions &Device);

/// The directives that take the place of the dropped header. All are empty if there is none.
struct PrecompiledSource {
  std::string Before; ///< The options that the header was made with, and any header that it was made on top of.
  std::string File;   ///< The header's own source.
  std::string After;  ///< The -D, -U and -include options that only the file has.

  [[nodiscard]] std::string whole() const;
};
PrecompiledSource precompiledSource(const clang::Preprocessor &Host, const clang::PreprocessorOptions &Device);

/// Returns the name of a header that is precompiled, but for which the file's own search path has led the finished
/// device pass to another file.
std::optional<std::string> findShadowedHeader(const clang::Preprocessor &Host, const clang::SourceManager &Device);

} // namespace ferry
