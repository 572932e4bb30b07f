package main

func Example() {
	main()
	// Output: mean squared error: 0.00
}
