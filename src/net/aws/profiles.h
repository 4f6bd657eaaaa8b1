// net/aws/profiles.h: ~/.aws/config and ~/.aws/credentials. Any thread may call.
#pragma once
#include "base/properties.h"

// Adds the settings of one profile in a file's text to `*out`. False if the file does not have it.
bool profile_parse(Arena *arena, const char *text, bool is_config, const char *name, Properties *out);
// The same from both files, where the environment puts them; that of credentials wins.
bool profile_load(Arena *arena, const char *name, Properties *out);
