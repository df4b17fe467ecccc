// The real NVRTC compiles each text, but what is handed on as machine code is the text itself.
#include <dlfcn.h>
#include <nvrtc.h>

#include <cstdlib>
#include <cstring>
#include <fstream>

#include "stand_in.h"

namespace {

void* real_function(const char* name) {
  static void* const library = dlopen(REAL_NVRTC, RTLD_NOW);
  return dlsym(library, name);
}

#define REAL(name) reinterpret_cast<decltype(&(name))>(real_function(#name))

struct Program {
  std::string source;
  nvrtcProgram real = nullptr;
  std::string log;
};

Program& own(nvrtcProgram program) { return *reinterpret_cast<Program*>(program); }

nvrtcResult give_size(const std::string& text, size_t* size) {
  *size = text.size() + 1;
  return NVRTC_SUCCESS;
}
nvrtcResult give(const std::string& text, char* room) {
  std::memcpy(room, text.c_str(), text.size() + 1);
  return NVRTC_SUCCESS;
}

}  // namespace

nvrtcResult nvrtcVersion(int* major, int* minor) { return REAL(nvrtcVersion)(major, minor); }
nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return REAL(nvrtcGetNumSupportedArchs)(count); }
nvrtcResult nvrtcGetSupportedArchs(int* list) { return REAL(nvrtcGetSupportedArchs)(list); }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name,
                               int count, const char* const* headers, const char* const* names) {
  *program = reinterpret_cast<nvrtcProgram>(new Program{source});
  return REAL(nvrtcCreateProgram)(&own(*program).real, source, name, count, headers, names);
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  const std::unique_ptr<Program> done(&own(*program));
  return REAL(nvrtcDestroyProgram)(&done->real);
}

/// `WICK_STAND_IN_LOG` names a file for what ptxas says of each kernel's registers.
nvrtcResult nvrtcCompileProgram(nvrtcProgram handle, int count, const char* const* given) {
  Program& program = own(handle);
  std::vector<const char*> options(given, given + count);
  options.push_back("--ptxas-options=-v");
  const nvrtcResult result = REAL(nvrtcCompileProgram)(program.real, count + 1, options.data());
  size_t size = 0;
  REAL(nvrtcGetProgramLogSize)(program.real, &size);
  program.log.resize(size);
  REAL(nvrtcGetProgramLog)(program.real, program.log.data());
  program.log.resize(std::strlen(program.log.data()));
  if (const char* file = std::getenv("WICK_STAND_IN_LOG"))
    std::ofstream(file, std::ios::app) << program.log;
  return result;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram p, size_t* size) {
  return give_size(own(p).log, size);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram p, char* room) { return give(own(p).log, room); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram p, size_t* size) {
  return give_size(own(p).source, size);
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram p, char* room) { return give(own(p).source, room); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram p, size_t* size) { return give_size(own(p).source, size); }
nvrtcResult nvrtcGetPTX(nvrtcProgram p, char* room) { return give(own(p).source, room); }
