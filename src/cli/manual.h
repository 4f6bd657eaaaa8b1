// cli/manual.h: the manual page, made from the commands' descriptions.
#pragma once
#include "api/operation.h"

extern const Operation MANUAL_OPERATION;
