package netguard

import (
	"net/netip"
	"strings"
	"testing"
)

func TestPublicAddresses(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "93.184.216.34 ::ffff:93.184.216.34 2606:2800:220:1::1 172.32.0.1",
		false: `127.0.0.1 127.8.9.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 168.63.129.16 224.0.0.1
			255.255.255.255 198.18.0.1 :: ::1 fe80::1 fe80::1%eth0 fd00:ec2::254 ff02::1
			::ffff:127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:7f00:1:: 2001::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if Public(netip.MustParseAddr(address)) != want {
				t.Errorf("Public(%s) is %t", address, !want)
			}
		}
	}
}
