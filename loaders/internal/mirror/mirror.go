// Package mirror keeps a dictionary in a Doris database too: as a table that SQL can
// join, and from which another machine can catch up.
//
// New entries go to a staging table first. Their step is then claimed in a ledger
// chain, and only then do they go to the dictionary's table. So that table never holds
// an entry of a step that lost a race, and the entries of a claimed step are always in
// one of the two. Both have the id as a unique key, so anybody may load a step again.
package mirror

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/internal/dictionary"
	"github.com/doris-etl/doris-etl/internal/ledger"
)

// Mirror is one dictionary in one database. It is for one goroutine.
type Mirror struct {
	client *connector.Client
	local  *dictionary.Dictionary
	table  connector.TableName

	chain *ledger.Chain // nil while the database has none
	steps []step        // as far as they have been read
}

// step is a dictionary's, with the table in which its entries were staged.
type step struct {
	dictionary.Step
	staging string
}

// record is a step as the chain holds it.
type record struct {
	Mark    string `json:"mark"`
	Keys    uint64 `json:"keys"`
	NextID  uint64 `json:"next_id,string"`
	Staging string `json:"staging"`
}

// New returns the mirror of a dictionary, which need not exist. The client needs MySQL.
func New(client *connector.Client, database string, local *dictionary.Dictionary) *Mirror {
	return &Mirror{client: client, local: local, table: connector.TableName{Database: database, Table: "doris_etl_dict_" + local.Name()}}
}

// Table returns the name of the dictionary's table.
func (m *Mirror) Table() connector.TableName { return m.table }

func (m *Mirror) chainName() string { return "dict:" + m.local.Name() }

// at returns the step with a number, which must have been read.
func (m *Mirror) at(number uint64) dictionary.Step {
	if number == 0 {
		return dictionary.Step{}
	}
	return m.steps[number-1].Step
}

func (m *Mirror) head() dictionary.Step { return m.at(uint64(len(m.steps))) }

// refresh reads the steps that have been claimed since it last did.
func (m *Mirror) refresh(ctx context.Context) (err error) {
	if m.chain == nil {
		if m.chain, err = ledger.FindChain(ctx, m.client, m.table.Database, m.chainName()); errors.Is(err, connector.ErrNoTable) {
			return nil
		} else if err != nil {
			return err
		}
	}
	claimed, err := m.chain.Read(ctx, int64(len(m.steps))+1)
	for _, c := range claimed {
		var r record
		err := json.Unmarshal(c.Body, &r)
		mark, bad := dictionary.ParseMark(r.Mark)
		if err != nil || bad != nil || mark.Number != uint64(c.Number) {
			return fmt.Errorf("step %d of %s in %s.%s is damaged", c.Number, m.chainName(), m.table.Database, ledger.TableName)
		}
		m.steps = append(m.steps, step{dictionary.Step{Mark: mark, Keys: r.Keys, NextID: r.NextID}, r.Staging})
	}
	return err
}

// compare returns nil if one of a snapshot and the chain is the other's past.
func (m *Mirror) compare(s *dictionary.Snapshot) error {
	return s.Contains(m.at(min(s.Head().Number, m.head().Number)).Mark)
}

// Holds reports whether Doris has been through all the marks, and has all their entries.
func (m *Mirror) Holds(ctx context.Context, marks []dictionary.Mark) (bool, error) {
	if err := m.refresh(ctx); err != nil {
		return false, err
	}
	var last uint64
	for _, mark := range marks {
		if last = max(last, mark.Number); mark.Number > m.head().Number || m.at(mark.Number).Mark != mark {
			return false, nil
		}
	}
	return m.isFilled(ctx, m.at(last))
}

// Agree fails with a [ledger.ErrRefused] if Doris and the state folder have given ids
// to different keys. It changes nothing, and returns the state folder's last step.
func (m *Mirror) Agree(ctx context.Context) (dictionary.Step, error) {
	if err := m.refresh(ctx); err != nil {
		return dictionary.Step{}, err
	}
	s, err := m.local.Open()
	if err != nil {
		return dictionary.Step{}, err
	}
	defer s.Close()
	if err = m.compare(s); errors.Is(err, dictionary.ErrDiverged) {
		err = ledger.Refuse(fmt.Errorf("%w. The state folder and %s have each given ids of their own. To go on with those in Doris, "+
			"move the folder dictionary-%s out of the state folder, and build again any files that it numbered", err, m.table, m.local.Name()))
	}
	return s.Head(), err
}
