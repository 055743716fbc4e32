# libzip's writer copies at a fifth of the kernel's speed and cannot align entries.
find_library(REKNIT_DEFLATE deflate REQUIRED)
reknit_component(zip USES reknit_support HIDES ${REKNIT_DEFLATE})
