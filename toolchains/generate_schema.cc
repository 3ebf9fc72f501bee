// Does what `flatc --cpp --gen-mutable --gen-object-api -o FOLDER SCHEMA` does.
// flatc itself has twenty more code generators, and takes ten times as long to compile.
#include <cstdio>
#include <string>

#include "flatbuffers/file_manager.h"
#include "flatbuffers/idl.h"
#include "flatbuffers/util.h"
#include "src/idl_gen_cpp.h"

// The C++ generator refers to these parts of flatc.
namespace flatbuffers {
bool GenerateCppGRPC(const Parser&, const std::string&, const std::string&) { return false; }
void LogCompilerError(const std::string& message) { std::fprintf(stderr, "%s\n", message.c_str()); }
}  // namespace flatbuffers

int main(int argc, char** argv) {
  std::string schema;
  if (argc != 3 || !flatbuffers::LoadFile(argv[1], /*binary=*/true, &schema)) {
    std::fprintf(stderr, "usage: generate_schema SCHEMA FOLDER\n");
    return 2;
  }
  flatbuffers::RealFileSaver saver;
  flatbuffers::IDLOptions options;
  options.file_saver = &saver;
  options.lang_to_generate = flatbuffers::IDLOptions::kCpp;
  options.mutable_buffer = true;
  options.generate_object_based_api = true;
  flatbuffers::Parser parser(options);
  if (!parser.Parse(schema.c_str(), nullptr, argv[1])) {
    std::fprintf(stderr, "%s\n", parser.error_.c_str());
    return 1;
  }
  const std::string stem = flatbuffers::StripPath(flatbuffers::StripExtension(argv[1]));
  return flatbuffers::NewCppCodeGenerator()->GenerateCode(parser, std::string(argv[2]) + "/", stem);
}
