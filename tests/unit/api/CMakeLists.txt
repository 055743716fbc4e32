find_package(Threads REQUIRED)
reknit_test(api reknit_api Threads::Threads)
