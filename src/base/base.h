// base/base.h: the plumbing that every module uses.
#pragma once
#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/str.h"
