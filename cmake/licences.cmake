# Installs the notices of what is linked into wick, where the system keeps them as Debian does.
function(wick_install_licences destination)
  foreach(package llvm-19-dev libcli11-dev libdeflate-dev libdlpack-dev libeigen3-dev libfmt-dev
                  libxxhash-dev libzstd-dev nlohmann-json3-dev zlib1g-dev)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION ${destination}
      RENAME ${package}.txt OPTIONAL)
  endforeach()
endfunction()
