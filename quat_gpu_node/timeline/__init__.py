"""Time: a stream's runs, period and gaps, its rows by stamp, and the axis that several streams share."""
