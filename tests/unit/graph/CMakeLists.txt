reknit_test(graph reknit_graph)
