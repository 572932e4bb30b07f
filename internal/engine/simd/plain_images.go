package simd

func (plain[T]) Homogeneous(value, slope, src, lengths, inverses []T) {
	cols := len(src) / len(lengths)
	for row, length := range lengths {
		for i := row * cols; i < (row+1)*cols; i++ {
			shifted := src[i] + length
			slope[i] = shifted * inverses[row]
			value[i] = shifted * slope[i]
		}
	}
}

func (plain[T]) Pool(value, slope, winner, values, slopes []T, s Squares) {
	for square := range s.Count {
		for i := square * s.Depth; i < (square+1)*s.Depth; i++ {
			first, best := i+square*s.Depth, 0
			for place := 1; place < 4; place++ {
				if values[first+s.corner(place)] > values[first+s.corner(best)] {
					best = place
				}
			}
			value[i], slope[i], winner[i] = values[first+s.corner(best)], slopes[first+s.corner(best)], T(best)
		}
	}
}

func (plain[T]) Unpool(dst, src, winner []T, s Squares) {
	clear(dst[:2*s.Count*s.Depth])
	clear(dst[s.Down:][:2*s.Count*s.Depth])
	for square := range s.Count {
		for i := square * s.Depth; i < (square+1)*s.Depth; i++ {
			dst[i+square*s.Depth+s.corner(int(winner[i]))] = src[i]
		}
	}
}
