#include "wick.h"

int main(int argc, char** argv) { return wick_main(argc, argv); }
