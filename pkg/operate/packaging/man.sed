# Indents an example, so that it stands apart from the prose.
s/^\.EX$/.in +4n\n.EX/
s/^\.EE$/.EE\n.in/

# Makes go-md2man's tables fit the terminal. tbl wraps only a cell between T{ and T}, which go-md2man
# puts around few of them, and keeps to the line only with columns marked x.
/^\.TS$/,/^\.TE$/ {
	/^(\.T[SE]|allbox;)$/ b
	/^l( l)* \.?$/ {
		s/ l/ lx/g
		b
	}
	:join
	/T\{$/ {
		N
		N
		b join
	}
	s/T\{\n|\nT\}//g
	# A long path may break after a slash.
	s|([a-z}])/([a-z{])|\1/\\:\2|g
	s/[^\t]+/T{\n.na\n.nh\n\\\&&\nT}/g
}
