package doristest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"time"
)

// CA returns, in PEM form, the certificate of the private authority that vouches
// for the nodes as 127.0.0.1 and localhost. It is nil without [Options.TLS].
func (c *Cluster) CA() []byte { return slices.Clone(c.ca) }

func (c *Cluster) scheme() string {
	if c.tls != nil {
		return "https"
	}
	return "http"
}

func newAuthority() (server *tls.Config, ca []byte, err error) {
	var keys [2]*ecdsa.PrivateKey
	var signed [2][]byte
	certificates := [2]*x509.Certificate{
		{Subject: pkix.Name{CommonName: "doristest CA"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign},
		{
			Subject: pkix.Name{CommonName: "doristest"}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
			DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		},
	}
	for i, certificate := range certificates {
		certificate.NotBefore, certificate.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(0, 1, 0)
		if keys[i], err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
			return nil, nil, err
		}
		if signed[i], err = x509.CreateCertificate(rand.Reader, certificate, certificates[0], keys[i].Public(), keys[0]); err != nil {
			return nil, nil, err
		}
	}
	server = &tls.Config{Certificates: []tls.Certificate{{Certificate: signed[1:], PrivateKey: keys[1]}}}
	return server, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed[0]}), nil
}
