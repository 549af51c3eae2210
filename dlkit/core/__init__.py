"""What every solver shares: input checks, compilation, threads and the iteration driver."""
