"""Reading ratings in their many layouts into one table, and splitting and locating its clips."""
