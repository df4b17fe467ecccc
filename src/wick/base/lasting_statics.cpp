// No static object of this library is ever destroyed, LLVM's included: other threads may still be
// in a call when the process exits. The linker sends each request for a destructor at exit here.

extern "C" [[gnu::visibility("hidden")]] int __wrap___cxa_atexit(void (* /*destroy*/)(void*),
                                                                 void* /*object*/,
                                                                 void* /*library*/) {
  return 0;
}
