package literal

import (
	"cmp"
	"strings"
	"sync"
	"time"
)

var (
	// zones has the hours that each is ahead of UTC. Of the zones that share a name, it has only North America's CST and India's IST.
	zones = map[string]float64{
		"": 0, "Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3,
		"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10,
		"BRT": -3, "WAT": 1, "SAST": 2, "EAT": 3, "PKT": 5, "IST": 5.5, "WIB": 7, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9,
		"AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
	}
	regions = map[string]string{"ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "America/Los_Angeles"}

	loaded sync.Map // each region's rules, which are slow to read
)

// placeNamed returns nil for a zone that is unknown.
func placeNamed(name string) *time.Location {
	if hours, known := zones[strings.ToUpper(name)]; known {
		return time.FixedZone("", int(hours*hour))
	}
	if name = cmp.Or(regions[name], name); !strings.Contains(name, "/") {
		return nil
	}
	if place, known := loaded.Load(name); known {
		return place.(*time.Location)
	}
	place, err := time.LoadLocation(name)
	if err == nil {
		loaded.Store(name, place)
	}
	return place
}

// HasSharedZone reports a time that ends in the name of several zones.
func HasSharedZone(text string) bool {
	return strings.HasSuffix(text, " IST") || strings.HasSuffix(text, " CST")
}
