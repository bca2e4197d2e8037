# Run while installing: the installed executable writes its man page and completions, and so shows that it starts.

function(install_output path)
  set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
  message(STATUS "Installing: ${prefix}/${path}")
  get_filename_component(folder "${CMAKE_INSTALL_PREFIX}/${path}" DIRECTORY)
  file(INSTALL DESTINATION "${folder}" TYPE DIRECTORY FILES "" MESSAGE_NEVER)
  execute_process(COMMAND "${prefix}/bin/accelbench" ${ARGN} OUTPUT_FILE "${prefix}/${path}" COMMAND_ERROR_IS_FATAL ANY)
  file(CHMOD "${prefix}/${path}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} "${CMAKE_INSTALL_PREFIX}/${path}" PARENT_SCOPE)
endfunction()

# Debian's zsh reads site-functions only under /usr/local.
set(zsh_folder site-functions)
if(CMAKE_INSTALL_PREFIX MATCHES "/usr$" AND EXISTS /etc/debian_version)
  set(zsh_folder vendor-completions)
endif()

install_output(share/man/man1/accelbench.1 man)
install_output(share/bash-completion/completions/accelbench completions bash)
install_output(share/zsh/${zsh_folder}/_accelbench completions zsh)
install_output(share/fish/vendor_completions.d/accelbench.fish completions fish)
