// net/aws/services.h: what Amazon's services have in common, as its SDKs know it. Any thread may call.
#pragma once
#include "base/base.h"

// Such as https://glue.eu-west-3.amazonaws.com. The domain goes by the region's partition.
const char *aws_endpoint(Arena *arena, const char *service, const char *region);

// Whether an error's code, which may be NULL, asks us to slow down. Such a request has had no effect.
bool aws_is_throttling(const char *code);
