#pragma once

namespace clang {
class ASTContext;
class CodeGenerator;
} // namespace clang

namespace ferry {

/// Has each `std::span` that is made from two arguments, as a subspan is, mark its pointer with its size in bytes.
void markSpanBounds(clang::CodeGenerator &Generator, const clang::ASTContext &Context);

} // namespace ferry
