#include "kube/kube.h"
