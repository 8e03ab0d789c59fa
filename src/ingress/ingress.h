/* ingress.h: the role that keeps a Kubernetes Ingress for each http trigger that asks for one. */
#pragma once

#include "model/role.h"

int ingress_start(const struct role *role, struct error *err);
