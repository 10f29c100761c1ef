package main

func Example() {
	main()
	// Output:
	// Welcome, "web01"
	// run 1-1 succeeded with {"bytes":17}
}
