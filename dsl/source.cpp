#include "dsl/source.h"
