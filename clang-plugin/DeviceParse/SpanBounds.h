// Marks where a `std::span` starts and ends, so that an access through its pointer or its iterators can be checked
// against the span rather than against the whole array.
#pragma once

namespace clang {
class ASTContext;
class CodeGenerator;
} // namespace clang

namespace ferry {

/// Has each constructor of `std::span` that takes two arguments, as that of a subspan does, pass the span's pointer
/// and its size in bytes through the `Span` marker.
void markSpanBounds(clang::CodeGenerator &Generator, const clang::ASTContext &Context);

/// Does the same for the pair of iterators that a standard algorithm gets, if it rearranges the elements between them.
void markIteratorPairs(clang::CodeGenerator &Generator);

} // namespace ferry
