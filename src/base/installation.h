/* installation.h: the files that come with the program, in a build folder or installed. */
#pragma once

/* NAME beside the running program if it is there, else in ../lib/kaon. The caller frees the path.
 */
char *installation_path(const char *name);
