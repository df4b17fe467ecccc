#include "cli/cli.h"

int main(int argc, char** argv) { return wick::cli::run(argc, argv); }
