/* chroot.h: lets root serve inside a chroot, where the kernel makes no user namespaces. */
#pragma once

#include "base/error.h"

/* If root runs the process in a chroot, moves it into a mount namespace of its own whose real root
 * is that folder, and returns 1. It sees the same files as before, but descriptors that were open,
 * and /proc/self/exe, still name theirs by the path outside. Otherwise it returns 0.
 * The process must have one thread, and must exit if this fails. */
int chroot_make_real(struct error *err);
